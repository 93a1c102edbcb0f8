"""The anomaly LSTM: many to one, from a mill's last readings to its next in fair weather."""

from torch import Tensor, nn


class FairWeatherLstm(nn.Module):
    """It sees the field clipped to the fair range, so that it cannot follow a storm out of it."""

    def __init__(self, low_v_per_m: float, high_v_per_m: float, change_v_per_m: float) -> None:
        super().__init__()
        self._range, self._change = (low_v_per_m, high_v_per_m), change_v_per_m
        self.lstm = nn.LSTM(1, 12, batch_first=True)
        self.next = nn.Linear(12, 1)

    def forward(self, field_v_per_m: Tensor) -> Tensor:
        fair = field_v_per_m.clamp(*self._range)
        departures = (fair - fair[:, -1:]) / self._change
        change: Tensor = self.next(self.lstm(departures[..., None])[0][:, -1])
        return fair[:, -1] + self._change * change[:, 0]
