"""A hub with 30 zones in a row, each of which a strike can reach alone."""

from support.settings import EditedHub
from support.sites import at, feed_report

COUNT = 30
_APART_KM = 5


def title(index):
    return f"North-east haul road and crusher loading area {index}" if index % 2 else f"Pit {index}"


def km_of(index):
    return _APART_KM * (index - COUNT // 2)


def _zone(index):
    place = at(km_of(index))
    return (
        f'[[zone]]\nname = "z{index}"\ntitle = "{title(index)}"\n'
        f"lat = {place['lat']}\nlon = {place['lon']}\n"
        'warning_radius = "1 km"\nwatch_radius = "2 km"\n'
    )


class ManyZones(EditedHub):
    def __init__(self, folder, broker):
        home = at(0)
        feed = (
            '[[feed]]\nname = "net"\n'
            f'area = {{ lat = {home["lat"]}, lon = {home["lon"]}, radius = "200 km" }}\n'
        )
        zones = "".join(map(_zone, range(COUNT)))
        super().__init__(folder, broker, f'site = "field"\n{zones}{feed}')

    def lightning(self, warned=(), watched=()):
        """A strike that puts each of these zones, by index, in warning or in watch."""
        kms = [km_of(index) for index in warned] + [km_of(index) + 1.5 for index in watched]
        end_s = self.now_s + 1
        self.step(feed_report(self.now_s, end_s, *[(end_s, km) for km in kms]), after_s=1)

    def go_blind(self):
        self.act("out_of_service", source="net", duration_s=60)
        self.step(after_s=1)

    def begin_clear(self):
        """Every zone is clear, and the time is a whole minute."""
        self.calm(3600 - self.now_s % 60)
        self.calm(60)
