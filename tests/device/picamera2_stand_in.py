"""A stand-in for picamera2 0.3.38 that keeps its awkward behaviour. No camera has checked it."""

import time
from concurrent.futures import TimeoutError
from types import SimpleNamespace

import numpy as np

# Each sensor's modes: size, bit depth, top rate and the part of the sensor that they see.
MODES = {
    "imx708_wide": [
        ((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
    ],
    "imx219": [
        (size, depth, fps, crop)
        for depth in (8, 10)
        for size, fps, crop in [
            ((640, 480), 206.65, (1000, 752, 1280, 960)),
            ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
            ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
            ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
        ]
    ],
    "ov5647": [
        ((640, 480), 10, 58.92, (16, 0, 2560, 1920)),
        ((1296, 972), 10, 43.25, (0, 0, 2592, 1944)),
        ((1920, 1080), 10, 30.62, (348, 434, 1928, 1080)),
        ((2592, 1944), 10, 15.63, (0, 0, 2592, 1944)),
    ],
}
RED, GREEN, BLUE = 200, 100, 20
LATENCY_S = 0.04


def library(model):
    """Return a module with one camera attached, or none. `.sensor` is the hardware."""
    sensor = SimpleNamespace(acquired=False, streaming=False, hung=False, mode=None, opens=0)

    class Request:
        def __init__(self, camera):
            self._camera, self._held = camera, True
            self._stamp_ns = time.monotonic_ns() - int(LATENCY_S * 1e9)
            camera.held += 1

        def get_metadata(self):
            return {"SensorTimestamp": self._stamp_ns}

        def make_array(self, name):
            assert self._held, "the buffer has gone back to the camera"
            stream = self._camera.config[name]
            pixel = {"RGB888": (BLUE, GREEN, RED), "BGR888": (RED, GREEN, BLUE)}.get(
                stream["format"], (RED, GREEN, BLUE, 255)
            )
            image = np.full((*stream["size"][::-1], len(pixel)), pixel, np.uint8)
            image[:8, :8] = 255  # marks the top left
            return image

        def release(self):
            if not self._held:
                raise RuntimeError("CompletedRequest: lock now has negative ref_count")
            self._held = False
            self._camera.held -= 1

    class Picamera2:
        @staticmethod
        def global_camera_info():
            return [{"Model": model}] if model else []

        def __init__(self):
            if sensor.acquired or not model:
                raise RuntimeError("Camera __init__ sequence did not complete.")
            sensor.acquired, sensor.opens = True, sensor.opens + 1
            self.camera_properties = {"Model": model}
            focus = ("AfMode", "LensPosition") if "imx708" in model else ()
            self.camera_controls = dict.fromkeys(("AeExposureMode", "FrameDurationLimits", *focus))
            self.held, self._pending_job = 0, False

        @property
        def sensor_modes(self):
            self.configure(self.create_video_configuration())  # as the real one does
            keys = ("size", "bit_depth", "fps", "crop_limits")
            return [dict(zip(keys, mode, strict=True)) for mode in MODES[model]]

        def create_video_configuration(
            self, main=(), sensor=(), controls=(), buffer_count=6, queue=True
        ):
            return {
                "main": {"format": "XBGR8888", "size": (1280, 720), **dict(main)},
                "sensor": dict(sensor),
                "controls": {"FrameDurationLimits": (33333, 33333), **dict(controls)},
                "buffer_count": buffer_count,
                "queue": queue,
            }

        def configure(self, config):
            if sensor.streaming:
                raise RuntimeError("Camera must be stopped before configuring")
            self.config, sensor.controls = config, {}
            width = config["sensor"].get("output_size", config["main"]["size"])[0]
            depth = config["sensor"].get("bit_depth", 10)
            # Unless told otherwise, the mode nearest the output wins, cropped or not.
            sensor.mode = min(MODES[model], key=lambda m: (abs(m[0][0] - width), m[1] != depth))
            self.set_controls(config["controls"])

        def set_controls(self, controls):
            for name in controls.keys() - self.camera_controls.keys():
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
            sensor.controls |= controls

        def start(self):
            sensor.streaming = True

        def capture_request(self, wait=None):
            if sensor.hung or not sensor.streaming or self.held >= self.config["buffer_count"]:
                assert isinstance(wait, float | int) and wait is not True, "would wait for ever"
                self._pending_job = True
                time.sleep(0.05)
                raise TimeoutError
            assert not self.config["queue"], "may be an old frame"
            time.sleep(0.01)
            return Request(self)

        def cancel_all_and_flush(self):
            self._pending_job = False

        def close(self):
            assert not self._pending_job, "stopping would wait for ever"
            assert not self.held, "a buffer would leak"
            sensor.acquired = sensor.streaming = False

    return SimpleNamespace(Picamera2=Picamera2, sensor=sensor, __spec__=True)
