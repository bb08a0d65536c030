"""Train the codec's networks: python training/codec.py IMAGES OUTPUT.npz

The indices depend on the networks through the trellis, so each round encodes fresh crops with the
networks so far and then fits to what came out. A released model never changes: a new one needs a
new format version.
"""

import argparse
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from codec_samples import gather
from PIL import Image
from torch.nn import functional

import divnorm as dn
from divnorm.codec import symbols
from divnorm.codec.model import NETWORKS, CodecModel
from divnorm.codec.neighbourhood import NEIGHBOURS, REFINE
from divnorm.codec.network import SIGNED, SPREAD
from divnorm.codec.simd import WEIGHT_BITS

WIDTHS = {"luma": (160, 96, 64, 32, 16), "chroma": (128, 64, 32, 32, 16)}
REFINE_WIDTHS = {"luma": (144, 128, 96, 64, 4), "chroma": (128, 64, 64, 32, 4)}
# Crops, steps, and the first and last learning rate.
ROUNDS = [
    (30, 150, (0.02, 0)),
    (80, 800, (0.02, 0.002)),
    (316, 5000, (0.012, 0.006)),
    (395, 8000, (0.008, 0.005)),
    (395, 8000, (0.005, 0.003)),
    (395, 5000, (0.003, 0.001)),
    (316, 3500, (0.001, 0)),
]
BATCH = 2048
INPUT_SCALE = 256
LN2 = math.log(2)


class Network(torch.nn.Module):
    def __init__(self, name):
        super().__init__()
        self.refines = name.endswith(str(REFINE))
        widths = (REFINE_WIDTHS if self.refines else WIDTHS)[name[:-1]]
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*pair) for pair in pairwise(widths))
        for parameter in self.layers[-1].parameters():
            parameter.data.zero_()
        # Magnitudes are centred while training, which conditions the problem far better.
        self.register_buffer("centre", 0.4 * (torch.arange(widths[0]) >= SIGNED))

    def forward(self, inputs):
        with torch.autocast("cpu", torch.bfloat16):
            values = inputs
            for layer in self.layers[:-1]:
                values = layer(values).relu_()
        return self.layers[-1](values.float())

    def loss(self, inputs, answers):
        # A picture's negative is as likely as the picture.
        signs = torch.randint(2, (len(inputs), 1), dtype=torch.int16) * 2 - 1
        inputs[:, :NEIGHBOURS] *= signs
        outputs = self(inputs.bfloat16().mul_(1 / INPUT_SCALE).sub_(self.centre.bfloat16()))
        if self.refines:
            return (outputs / 4 - (answers * signs).clamp(-4, 4)).square().mean()
        spread = inputs[:, SPREAD] / 64
        return index_bits(outputs, answers[:, 0] > 0, answers[:, 1] * signs[:, 0], spread).mean()

    def export(self, name):
        arrays = {}
        for index, layer in enumerate(self.layers):
            weights = (layer.weight * 2**WEIGHT_BITS).round().clamp(-32767, 32767)
            biases = layer.bias * 2**WEIGHT_BITS - (weights @ self.centre if index == 0 else 0)
            # The half makes the shift after each layer round to nearest.
            biases = (biases * INPUT_SCALE).round() + 2 ** (WEIGHT_BITS - 1)
            arrays[f"{name}_weights{index}"] = weights.detach().numpy().astype(np.int16)
            arrays[f"{name}_biases{index}"] = biases.detach().numpy().astype(np.int32)
        return arrays


def index_bits(outputs, second_quantizer, index, spread):
    """`symbols.index_bits`, in floats."""

    def softplus(x):
        return functional.softplus(x, LN2)

    def cost(logit, happened):
        return softplus(torch.where(happened, -logit, logit))

    magnitude, negative = index.abs(), index < 0
    slots = torch.tensor(
        [symbols.NONZERO, symbols.NEGATIVE, symbols.ABOVE_ONE, symbols.SLOPE, symbols.CENTRE]
    )
    slots = slots + (slots >= symbols.ABOVE_ONE) * negative[:, None]
    chosen = outputs.gather(1, slots + symbols.OUTPUTS * second_quantizer[:, None])
    nonzero, sign, above, slope, centre = chosen.T.contiguous()
    slope = torch.exp2((slope - spread).clamp(-12, 4))
    start, reached = softplus(-centre), softplus(slope * (magnitude - 2).clamp(min=0) - centre)
    passed = softplus(slope * (magnitude - 1).clamp(min=1) - centre)
    tail = reached - start - torch.log2(1e-4 - torch.expm1((reached - passed) * LN2))
    beyond_zero = cost(sign, negative) + cost(above, magnitude > 1) + (magnitude > 1) * tail
    return cost(nonzero, magnitude > 0) + (magnitude > 0) * beyond_zero


def fit(network, inputs, answers, steps, rates):
    """Return the mean loss over the last tenth of the steps."""
    inputs, answers = torch.from_numpy(inputs), torch.from_numpy(answers)
    hidden = [layer.weight for layer in network.layers[:-1]]
    rest = [network.layers[-1].weight, *(layer.bias for layer in network.layers)]
    optimizers = [
        torch.optim.Muon(hidden, 1.0, weight_decay=0.01, ns_steps=4),
        torch.optim.Adam(rest, 0.3, betas=(0.9, 0.99), fused=True),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda step: np.interp(step, [0, 20, steps], [0, *rates])
        )
        for each in optimizers
    ]
    losses = []
    for _ in range(steps):
        chosen = torch.randint(len(inputs), (BATCH,))
        loss = network.loss(inputs.index_select(0, chosen), answers.index_select(0, chosen))
        network.zero_grad()
        loss.backward()
        for each in (*optimizers, *schedules):
            each.step()
        losses.append(loss.item())
    return np.mean(losses[-steps // 10 :])


def export(networks):
    return {k: v for name, network in networks.items() for k, v in network.export(name).items()}


def train_round(networks, images, crops, steps, rates, rng):
    samples = gather(images, CodecModel(export(networks)), crops, rng)
    for name, network in networks.items():
        inputs, answers = samples.pop(name)
        effort = (2 if network.refines else 1) * (0.5 if name.startswith("chroma") else 1)
        loss = fit(network, inputs, answers, round(steps * effort), rates)
        scale = np.mean(answers[::50].clip(-4, 4) ** 2) if network.refines else 1
        print(f"{name}: {len(inputs):,} samples, loss {loss / scale:.4f}", flush=True)


def load_images(folder):
    return [Image.open(path).copy() for path in sorted(folder.glob("*.png"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of 8-bit gray or RGB PNG files")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    torch.manual_seed(0)
    dn.set_threads(1)
    rng, images = np.random.default_rng(0), load_images(args.images)
    networks = {name: Network(name) for name in NETWORKS}
    for schedule in ROUNDS:
        train_round(networks, images, *schedule, rng)
        np.savez_compressed(args.output, **export(networks))


if __name__ == "__main__":
    main()
