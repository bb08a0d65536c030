"""Training samples for the codec's networks, gathered while the real encoder runs."""

from collections import defaultdict

import numpy as np
from PIL import Image

from divnorm.backends.jit import kernel
from divnorm.codec.container import Layout
from divnorm.codec.encoder import Encoder
from divnorm.codec.levels import reconstruct, stream_count
from divnorm.codec.model import network_name
from divnorm.codec.neighbourhood import MARGIN, REFINE, STEP
from divnorm.codec.network import BATCH, STRIDE, normalize
from divnorm.codec.rangecoder import Writer
from divnorm.codec.sheets import list_unsettled
from divnorm.codec.symbols import NEXT_STATE, is_quiet
from divnorm.codec.tuning import TUNINGS

CROP = 448
SAMPLES_PER_PIXEL = 0.25


@kernel
def band_samples(work, band):
    """Return (position, quantizer, signed index) wherever the network runs."""
    samples, count = np.empty((band.rows * band.columns, 3), np.int64), 0
    for y in range(band.rows):
        state = 0
        for x in range(band.columns):
            at = band.origin + y * band.pitch + x
            value = band.values[at]
            magnitude = (abs(value) // work[band.network.step + at] + 1) >> 1
            samples[count] = at, state & 1, magnitude * np.sign(value)
            count += not is_quiet(work, band.own + at, band.wake + at, band.pitch)
            state = NEXT_STATE[state, magnitude & 1]
    return samples[:count]


@kernel
def unsettled_positions(work, rows, columns, offsets):
    positions, count, pitch = np.empty(rows * columns + 1, np.int64), 0, columns + 2 * MARGIN
    for y in range(MARGIN, MARGIN + rows):
        count += list_unsettled(
            work, y * pitch + MARGIN, columns, pitch, offsets, positions[count:]
        )
    return positions[:count]


@kernel
def network_inputs(work, network, positions, scratch):
    inputs = np.empty((len(positions), network.widths[0]), np.int16)
    for first in range(0, len(positions), BATCH):
        count = min(BATCH, len(positions) - first)
        normalize(work, network, positions[first:], count, scratch)
        for row in range(count):
            for slot in range(inputs.shape[1]):
                inputs[first + row, slot] = scratch[row * STRIDE + slot]
    return inputs


class Sampler(Encoder):
    """An encoder that keeps a random share of what its networks see, with the right answers."""

    def sample(self, coarseness, share, rng, store):
        self.share, self.rng, self.store = share, rng, store
        header = self.header(coarseness)
        writers = [Writer() for _ in range(stream_count(header.layout.shape))]
        reconstruct(header, self.model, lambda stripe: self.code_stripe(writers, stripe), None)

    def code_stripe(self, writers, stripe):
        super().code_stripe(writers, stripe)
        for plane, orientation in np.ndindex(len(stripe.level.low), 3):
            samples = band_samples(stripe.work, stripe.open_band(plane, orientation))
            samples = samples[self.rng.random(len(samples)) < self.share]
            self.keep(stripe, plane, orientation, samples[:, 0].copy(), samples[:, 1:])
        level = stripe.level
        if min(level.shape) < 16:
            return
        for plane, bands in enumerate(self.levels[level.depth][:, :, stripe.rows]):
            _, rows, columns = bands.shape
            positions = unsettled_positions(
                stripe.work, rows, columns, stripe.open_refinement(plane)
            )
            positions = positions[
                self.rng.random(len(positions)) < self.share * (0.7 if plane else 2)
            ]
            y, x = np.divmod(positions, columns + 2 * MARGIN)
            errors = bands[:, y - MARGIN, x - MARGIN].astype(np.float64)
            errors[0] -= level.low[plane, stripe.rows][y - MARGIN, x - MARGIN]
            errors /= level.units[plane]
            errors[1:] -= stripe.values[plane][:, y, x]
            self.keep(stripe, plane, REFINE, positions, (errors / stripe.sheets[STEP, y, x]).T)

    def keep(self, stripe, plane, task, positions, answers):
        inputs = network_inputs(stripe.work, stripe.network(plane, task), positions, stripe.scratch)
        self.store[network_name(plane, task)].append((inputs, answers.astype(np.float32)))


def augmented(image, rng):
    """Shrink, crop, turn and flip. Shrinking makes smooth photographs as busy as others are."""
    if (factor := rng.choice([1, rng.uniform(1.2, 2.8)])) > 1:
        if rng.random() < 0.5:
            image = image.rotate(rng.uniform(-45, 45), Image.BICUBIC)
            side = min(image.size) * 0.35
            x, y = image.width / 2, image.height / 2
            image = image.crop((x - side, y - side, x + side, y + side))
        size = [round(side / factor) for side in image.size]
        image = image.resize(size, rng.choice([Image.LANCZOS, Image.BOX]))
    pixels = np.atleast_3d(image)
    top, left = (rng.integers(max(side - CROP, 0) + 1) for side in pixels.shape[:2])
    pixels = pixels[top : top + CROP, left : left + CROP][:: rng.choice([1, -1])]
    pixels = np.rot90(pixels, rng.integers(4))
    if rng.random() < 0.3:
        # Film grain, which these photographs mostly lack.
        grain = rng.normal(0, rng.uniform(0.5, 4), (*pixels.shape[:2], 1))
        pixels = np.rint(pixels + grain).clip(0, 255).astype(np.uint8)
    return pixels


def gather(images, model, crops, rng):
    """Return, by network, the inputs and answers from so many random crops."""
    store = defaultdict(list)
    for index in range(crops):
        pixels = augmented(images[index % len(images)], rng)
        layout = Layout(pixels.shape[:2], pixels.shape[2], pixels.dtype, 0.0, 255.0)
        tuning = TUNINGS[rng.choice(["psnr", "psnr", "perceptual"])]
        quality = rng.triangular(5, 45, 105)
        # Fine quantizers leave few places quiet, and would crowd out the rest.
        share = SAMPLES_PER_PIXEL * min(1, 2 ** ((45 - quality) / 14))
        sampler = Sampler(pixels, layout, b"", tuning, model)
        sampler.sample(tuning.coarseness_at(quality), share, rng, store)
    return {
        name: [np.concatenate(parts) for parts in zip(*store.pop(name), strict=True)]
        for name in list(store)
    }
