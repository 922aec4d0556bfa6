"""What every kind of camera offers."""

from abc import ABC, abstractmethod

from hereabouts.models.arrays import Image
from hereabouts.models.camera import CameraNote

READ_TIMEOUT_S = 2
FRAME_WIDTH_PX = 640  # where the camera can scale


class Camera(ABC):
    """Opened by its constructor, and used from one thread. Any call may raise anything."""

    note: CameraNote | None
    fov_deg: tuple[float, float] | None = None  # nominal: across and down the sensor

    @abstractmethod
    def grab(self) -> float:
        """Wait for the next frame, and return its capture time on the monotonic clock."""

    @abstractmethod
    def retrieve(self) -> Image:
        """Return the B, G, R pixels of the frame just grabbed. Frames to drop never pay for it."""

    def set_rate(self, fps: float) -> None:  # noqa: B027
        """Hear how many frames a second are wanted, in case the sensor can save power."""

    @abstractmethod
    def close(self) -> None: ...
