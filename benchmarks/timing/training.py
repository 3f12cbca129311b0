"""Training samples a second, for each network of the default presets."""

import numpy as np

from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS
from kinevox.core.preset import PRESETS
from timing.bench import row


def training(bench):
    import torch  # here, as it is slow to import and no other group needs it

    from kinevox.training.image_recipes import image_recipe
    from kinevox.training.scenes import Scenes
    from kinevox.training.voxel_recipe import VoxelRecipe

    rng, cpu = np.random.default_rng(0), torch.device("cpu")

    def make(task):
        return task.prepare(task.batch(rng, task.hyperparameters.batch_size), cpu)

    def step(task, inputs, *targets):
        if inputs.dim() > 3:  # channels last, as the training loop has them
            inputs = inputs.movedim(-3, -1).contiguous().movedim(-1, -3)
        task.loss(*task.network(inputs), *targets).backward()

    title = "Training on the CPU, samples a second"
    bench.table(title, "Network", "Batch", "Made", "Learned from", "Both, in turn")
    images = (
        image_recipe(presets["default"], [bench.bank], lambda _: bench.bank, pretrained=False)
        for presets in (LIMB_PRESETS, BACKBONE_PRESETS)
    )
    for recipe in (VoxelRecipe(PRESETS["default"], Scenes(bench.bank)), *images):
        for task in recipe.tasks(None):
            step(task, *make(task))  # compiles, and fills caches
            (making, batch), count = bench.once(make, task), task.hyperparameters.batch_size
            learning = bench.seconds(step, task, *batch)
            row(task.name, count, count / making, count / learning, count / (making + learning))
