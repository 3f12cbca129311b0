import pytest
import torch

from kinevox.training.muon import Muon, orthogonalise


@pytest.mark.parametrize("shape", [(40, 90), (90, 40)])
def test_weak_directions_become_as_strong_as_the_rest(shape):
    noise = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(noise, full_matrices=False)
    strengths = left.T @ orthogonalise(left * torch.logspace(0, -2, 40) @ right) @ right.T
    assert (strengths.diagonal() - 1).abs().max() < 0.35
    assert (strengths - strengths.diagonal().diag()).abs().max() < 0.02


def test_it_fits_a_layer_and_resumes_to_the_same_weights():
    torch.manual_seed(0)
    inputs, teacher = torch.randn(200, 32), torch.nn.Linear(32, 32).requires_grad_(False)

    def fitted(resumed_at):
        torch.manual_seed(1)
        layer = torch.nn.Linear(32, 32)
        optimizer = Muon(layer.parameters(), 0.02, fused=True)
        for step in range(120):
            if step == resumed_at:
                state, optimizer = optimizer.state_dict(), Muon(layer.parameters(), fused=True)
                optimizer.load_state_dict(state)
            optimizer.zero_grad()
            (layer(inputs) - teacher(inputs)).square().mean().backward()
            optimizer.step()
        return layer

    whole = fitted(None)
    assert (whole(inputs) - teacher(inputs)).abs().mean() < 0.05
    assert torch.equal(whole.weight, fitted(60).weight)
