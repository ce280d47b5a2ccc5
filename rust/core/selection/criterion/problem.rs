//! A model, a metric and the rows and features that they are applied to.

use std::sync::Arc;

use super::design::{Column, Design};
use super::lanes;
use super::layout::Layout;
use super::metric::Judge;
use super::native::Specification;
use crate::selection::table::{Table, Target, strip_width};
use crate::{Result, Runtime, ensure, memory};

/// A way to predict the target. A ridge of `None` is zero wherever the model can do without one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimator {
    /// A vote of this many nearest rows.
    Neighbours(usize),
    /// A vote of all rows, with weights that fall steeply with distance.
    SoftNeighbours,
    LinearDiscriminant {
        ridge: Option<f64>,
    },
    QuadraticDiscriminant {
        ridge: Option<f64>,
    },
    LeastSquares {
        ridge: Option<f64>,
    },
}

/// An estimator and how it reads the table.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub estimator: Estimator,
    /// Whether numbers are scaled to unit variance.
    pub standardize: bool,
    /// Whether the classes get equal priors.
    pub balanced: bool,
    /// Whether numbers that lie far from all the rest of their column are read as missing.
    pub robust: bool,
}

impl Model {
    /// An estimator on standardised columns, as scikit-learn would fit it.
    pub fn plain(estimator: Estimator) -> Self {
        Self { estimator, standardize: true, balanced: false, robust: false }
    }
}

/// What all restrictions of a criterion share.
struct Source<'a> {
    specification: &'a Specification<'a>,
    design: Design,
    rarest_class: usize,
}

/// The rows of a problem, as they were given and as they are laid out.
struct Rows {
    given: Vec<usize>,
    layout: Layout,
    judge: Judge,
}

/// A specification on some of its rows and features. It borrows the table and copies none of it.
pub struct Problem<'a> {
    source: Arc<Source<'a>>,
    rows: Arc<Rows>,
    features: Vec<usize>,
}

impl<'a> Problem<'a> {
    /// All rows and features, with scaling and imputation learned from the first `known_rows`.
    pub fn new(
        specification: &'a Specification<'a>,
        known_rows: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        specification.validate()?;
        let Specification { table, features, target, model, .. } = specification;
        let design = Design::new(table, features, (known_rows, model.robust), runtime)?;
        for column in &design.columns {
            ensure!(
                model.standardize || column.deviation() < 1e100,
                "column {} of X holds numbers too large to square: standardize it",
                column.source
            );
        }
        let rarest_class = rarest_class(*target, known_rows);
        let rows = Rows::new(specification, (0..table.row_count()).collect())?;
        let source = Arc::new(Source { specification, design, rarest_class });
        Ok(Self { source, rows, features: (0..features.len()).collect() })
    }

    pub fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Self> {
        let rows = rows.iter().map(|&row| self.rows.given[row]).collect();
        let rows = Rows::new(self.source.specification, rows)?;
        Ok(Self { rows, ..self.with_features(features) })
    }

    pub fn with_features(&self, features: &[usize]) -> Self {
        let features = features.iter().map(|&feature| self.features[feature]).collect();
        Self { source: Arc::clone(&self.source), rows: Arc::clone(&self.rows), features }
    }

    pub fn model(&self) -> Model {
        self.source.specification.model
    }

    pub fn table(&self) -> &Table<'a> {
        &self.source.specification.table
    }

    pub fn layout(&self) -> &Layout {
        &self.rows.layout
    }

    pub fn judge(&self) -> &Judge {
        &self.rows.judge
    }

    /// How many rows the rarest class has in the whole table.
    pub fn rarest_class(&self) -> usize {
        self.source.rarest_class
    }

    pub fn feature_count(&self) -> usize {
        self.features.len()
    }

    pub fn columns_of(&self, feature: usize) -> &[Column] {
        let design = &self.source.design;
        &design.columns[design.columns_of(self.features[feature])]
    }

    /// The columns of all features, in their order.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        (0..self.feature_count()).flat_map(|feature| self.columns_of(feature))
    }

    /// Hands over each column with its cell at each position: a centred number, or a category's code.
    pub fn read_columns(
        &self,
        standardize: bool,
        runtime: &Runtime,
        mut receive: impl FnMut(&Column, &[f64]),
    ) -> Result<()> {
        let (table, rows) = (self.table(), &self.layout().rows);
        let columns: Vec<&Column> = self.columns().collect();
        let sources: Vec<usize> = columns.iter().map(|column| column.source).collect();
        let width = strip_width(rows.len());
        let mut cells = memory::zeroed(width.min(columns.len()) * rows.len(), "a few columns")?;
        let strips = columns.chunks(width).zip(sources.chunks(width));
        for (turn, (columns, sources)) in strips.enumerate() {
            lanes::check_now_and_then(turn, cells.len(), runtime)?;
            table.read_columns(sources, Some(rows), &mut cells)?;
            for (index, column) in columns.iter().enumerate() {
                let cells = &mut cells[index * rows.len()..][..rows.len()];
                column.convert(runtime.simd(), cells, standardize);
                receive(column, cells);
            }
        }
        Ok(())
    }
}

impl Rows {
    fn new(specification: &Specification, given: Vec<usize>) -> Result<Arc<Self>> {
        let layout = Layout::new(specification.target, &given, specification.folds.as_deref())?;
        let judge = Judge::new(specification.metric, &layout);
        Ok(Arc::new(Self { given, layout, judge }))
    }
}

fn rarest_class(target: Target, known_rows: usize) -> usize {
    let Target::Classes { labels, count } = target else { return known_rows };
    let mut sizes = vec![0; count];
    labels[..known_rows].iter().for_each(|&label| sizes[label as usize] += 1);
    sizes.into_iter().min().unwrap_or(0)
}
