"""Train one of the two networks of `restore`, and write its weights into the Rust core.

Needs PyTorch, scikit-image and ImageMagick. Rebuild the package afterwards.
"""

import argparse

import numpy as np
import torch
from torch.nn import functional

from benches.peers.harness import ROOT
from benches.training import examples

# As in rust/core/halftone/restore/network.rs.
DILATIONS = [1, 1, 2, 1, 2, 1, 1]
WIDTHS = [4, *[16] * 6, 2]
ONE, WEIGHT_ONE = 1024, 4096

BATCH = 2
RATE, MATRIX_RATE = 0.003, 0.012
FLIP_IMPORTANCE = 6


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            torch.nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
            for inputs, outputs, dilation in zip(WIDTHS, WIDTHS[1:], DILATIONS, strict=False)
        )
        with torch.no_grad():
            self.layers[-1].weight *= 0.1
            self.layers[-1].bias[:] = torch.tensor([0.0, -7.0])

    def forward(self, inputs):
        with torch.autocast("cpu", torch.bfloat16):
            hidden = self.layers[0](inputs)
            for layer in self.layers[1:-1]:
                hidden = hidden + layer(hidden.relu())
            return self.layers[-1](hidden).float()

    def as_integers(self):
        parts = []
        for layer in self.layers:
            parts += [layer.weight.permute(0, 2, 3, 1).flatten() * WEIGHT_ONE, layer.bias * ONE]
        return torch.cat(parts).detach().round().numpy().astype("<i2")


class Orthogonal:
    """Momentum whose steps have all their singular values equal (Jordan's Muon)."""

    def __init__(self, weights):
        self.weights, self.momenta = weights, [torch.zeros_like(weight) for weight in weights]

    @torch.no_grad()
    def step(self, rate):
        for weight, momentum in zip(self.weights, self.momenta, strict=True):
            direction = weight.grad.lerp(momentum.lerp_(weight.grad, 0.08), 0.92).flatten(1)
            left, _, right = torch.linalg.svd(direction.T, full_matrices=False)
            weight.mul_(1 - 0.02 * rate).sub_((left @ right).T.view_as(weight), alpha=rate)
            weight.clamp_(-7.9, 7.9)


def losses(network, batch):
    """The mean log of each picture's squared error, as PSNR is; and the error in finding flips."""
    batch = batch.float().permute(0, 3, 1, 2)
    correction, flip_odds = network(batch[:, :4]).unbind(1)
    errors = ((correction - batch[:, 4]) / examples.DIFFERENCE_GAIN).square().mean((1, 2))
    flips = functional.binary_cross_entropy_with_logits(flip_odds, batch[:, 5])
    return (errors + 2e-4).log().mean(), flips


def train(data, steps):
    network = Network().to(memory_format=torch.channels_last)
    matrices = Orthogonal([layer.weight for layer in network.layers[1:-1]])
    rest = [p for p in network.parameters() if all(p is not w for w in matrices.weights)]
    adam, recent = torch.optim.Adam(rest, betas=(0.9, 0.98)), []
    for step in range(steps):
        error, flips = losses(network, data[torch.randint(len(data), (BATCH,))])
        network.zero_grad()
        (error + FLIP_IMPORTANCE * flips).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        pace = min((step + 1) / 50, 1 - step / steps)
        adam.param_groups[0]["lr"] = RATE * pace
        adam.step()
        matrices.step(MATRIX_RATE * pace)
        recent.append([error.item(), flips.item()])
        if (step + 1) % 2000 == 0:
            print(step + 1, np.mean(recent[-2000:], axis=0), flush=True)
    return network


def main():
    parser = argparse.ArgumentParser(prog="python -m benches.training", description=__doc__)
    parser.add_argument("network", choices=["after_solver", "after_blur"])
    parser.add_argument("--examples", type=int, default=12_000)
    parser.add_argument("--steps", type=int, default=40_000)
    options = parser.parse_args()
    rng, make = np.random.default_rng(0), getattr(examples, options.network)
    torch.manual_seed(0)
    made = (make(rng) for _ in range(options.examples))
    data = torch.from_numpy(np.stack([example for example in made if example is not None]))
    weights = train(data, options.steps).as_integers()
    weights.tofile(ROOT / f"rust/core/halftone/restore/weights/{options.network}.bin")


if __name__ == "__main__":
    main()
