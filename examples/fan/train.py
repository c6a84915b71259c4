"""Makes fan.onnx, a PyTorch policy for a cooling fan, and log.csv, synthetic readings of its sensors."""

import numpy as np
import torch
from torch import nn

LOW, HIGH = torch.tensor([10, 0, 10.5]), torch.tensor([90, 4095, 13.5])


class Policy(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 1)
        )

    def forward(self, readings):
        # Scaling belongs inside the exported module, where enmhw folds it into the weights.
        return self.layers((readings - LOW) / (HIGH - LOW) * 4 - 2)


def readings(count):
    return LOW + torch.rand(count, 3) * (HIGH - LOW)


torch.manual_seed(0)
policy = Policy()
optimizer = torch.optim.Adam(policy.parameters(), 3e-3)
for _ in range(2000):
    celsius, load, volts = (batch := readings(256)).T
    duty = torch.sigmoid((celsius - 60) / 8 + load / 3000) * 10.5 / volts
    optimizer.zero_grad()
    nn.functional.mse_loss(policy(batch)[:, 0], duty).backward()
    optimizer.step()

torch.onnx.export(policy.eval(), (readings(1),), "fan.onnx", dynamo=False)
np.savetxt("log.csv", readings(400), "%.1f,%d,%.2f", header="celsius,load,volts", comments="")
