"""The field LSTM, after Bao et al.: one mill's recent field to five classes of time to a stroke."""

from torch import Tensor, nn

from fulmen_models.field.features import CHANNELS, HORIZONS_S


class FieldLstm(nn.Module):
    def __init__(self, width: int = 24) -> None:
        super().__init__()
        self.lstm = nn.LSTM(len(CHANNELS), width, batch_first=True)
        self.classes = nn.Linear(width, len(HORIZONS_S) + 1)

    def forward(self, minutes: Tensor) -> Tensor:
        logits: Tensor = self.classes(self.lstm(minutes)[0][:, -1])
        return logits.float().softmax(dim=-1)
