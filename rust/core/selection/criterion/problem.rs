//! A model, a metric and the rows and features that they are applied to.

use std::sync::Arc;

use super::design::{self, Column};
use super::layout::Layout;
use super::metric::Judge;
use super::native::Specification;
use crate::selection::table::Target;
use crate::{Result, Runtime, ensure};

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
}

/// What all restrictions of a criterion share.
struct Source<'a> {
    specification: &'a Specification<'a>,
    columns: Vec<Column>,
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
        let columns = design::describe(table, features, known_rows, runtime)?;
        for (index, column) in columns.iter().enumerate() {
            if let Column::Numbers(spread) = column {
                ensure!(
                    model.standardize || spread.deviation() < 1e100,
                    "column {index} of X holds numbers too large to square: standardize it"
                );
            }
        }
        let rarest_class = rarest_class(*target, known_rows);
        let rows = Rows::new(specification, (0..table.row_count()).collect())?;
        let source = Arc::new(Source { specification, columns, rarest_class });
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

    /// The table's columns that make up a feature.
    pub fn columns_of(&self, feature: usize) -> &[usize] {
        &self.source.specification.features[self.features[feature]]
    }

    /// The table's columns of all features, in their order.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        (0..self.feature_count()).flat_map(|feature| self.columns_of(feature)).copied()
    }

    pub fn column(&self, column: usize) -> &Column {
        &self.source.columns[column]
    }

    /// Writes a column at each position: centred numbers, or the codes of categories.
    pub fn read(&self, column: usize, standardize: bool, out: &mut [f64]) {
        self.source.specification.table.read_rows(column, &self.layout().rows, out);
        if let Column::Numbers(spread) = self.column(column) {
            spread.apply(out, standardize);
        }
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
