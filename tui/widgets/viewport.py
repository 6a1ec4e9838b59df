"""The part of a larger picture that is in sight."""

from textual.geometry import Offset, Region, Size


class Viewport:
    """A window on a picture. Its corner is negative where the picture is smaller than it."""

    def __init__(self) -> None:
        self.picture, self.sight = Size(), Region()

    def follow(self, picture: Size, size: Size, kept: Region, is_same: bool) -> None:
        """Centre a picture that fits, and move a larger one just until a region is in sight."""

        def start(axis: int, share: int) -> int:
            total, room, at = picture[axis], size[axis], kept.offset[axis]
            if total <= room:
                return -((room - total) // share)
            spare = max(room - kept.size[axis], 0)
            now, margin = self.sight.offset[axis], min(spare // 2, room // 5)
            now = now if is_same else at - spare // share
            return min(max(min(max(now, at + margin - spare), at - margin), 0), total - room)

        self.picture, self.sight = picture, Region(start(0, 2), start(1, 3), *size)

    def drag(self, by: Offset) -> None:
        """The picture follows the pointer, until its edge is in the middle."""
        middle = Offset(self.sight.width // 2, self.sight.height // 2)
        moved = (self.sight.offset + middle - by).clamp(*self.picture)
        self.sight = self.sight.at_offset(moved - middle)
