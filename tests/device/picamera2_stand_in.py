"""A stand-in for picamera2 0.3.38 that keeps its awkward behaviour. No camera has checked it.

Modes and buffers follow picamera2's source, and exposures follow libcamera's for the Pi.
.ci/boards installs this file as picamera2, so it imports nothing from the tests.
"""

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
    "imx477": [
        ((1332, 990), 10, 120.05, (696, 528, 2664, 1980)),
        ((2028, 1080), 12, 50.03, (0, 440, 4056, 2160)),
        ((2028, 1520), 12, 40.01, (0, 0, 4056, 3040)),
        ((4056, 3040), 12, 10.0, (0, 0, 4056, 3040)),
    ],
    "imx296": [((1456, 1088), 10, 60.38, (0, 0, 1456, 1088))],
    "usb": [((640, 480), 8, 30, (0, 0, 640, 480))],
}
# The `short` exposure mode lengthens the exposure, then raises the gain, stage after stage.
SHORT_STAGES = [(5_000, 2), (10_000, 4), (20_000, 6), (66_666, 16)]
RED, GREEN, BLUE = 200, 100, 20
LATENCY_S = 0.04


def nearest_mode(model, size, depth):
    """The mode nearest in size, shape and depth wins, cropped or not. Too small counts most."""

    def miss(wanted, got):
        return max(2 * (wanted - got), (got - wanted) / 4)

    def distance(mode):
        (width, height), bits = mode[:2]
        shape = 1500 * miss(size[0] / size[1], width / height)
        return miss(size[0], width) + miss(size[1], height) + shape + 500 * abs(bits - depth)

    return min(MODES[model], key=distance)


def frame_length_us(sensor):
    return max(sensor.controls["FrameDurationLimits"][1], 1e6 / sensor.mode[2])


def exposure_us(sensor):
    """Share `sensor.needs_us`, the exposure at a gain of 1, between time and gain."""
    assert sensor.controls["AeExposureMode"] == 1, "only the short mode is modelled"
    gain = 1
    for longest_us, next_gain in SHORT_STAGES:
        time_us = min(sensor.needs_us / gain, longest_us, frame_length_us(sensor) - 200)
        if time_us * (gain := next_gain) >= sensor.needs_us:
            break
    period_us = sensor.controls.get("AeFlickerMode") == 1 and sensor.controls["AeFlickerPeriod"]
    return int(time_us // period_us * period_us if 0 < period_us <= time_us else time_us)


def library(model, scene=None):
    """Return a module with one camera attached, or none. `.sensor` is the hardware.

    `scene`, given a size, returns the B, G, R picture in front of the camera.
    """
    sensor = SimpleNamespace(acquired=False, streaming=False, hung=False, mode=None, opens=0)
    sensor.needs_us, sensor.peak_bytes = 8_000, 0

    class Request:
        def __init__(self, camera):
            self._camera, self._held = camera, True
            self._stamp_ns = time.monotonic_ns() - int(LATENCY_S * 1e9)
            self._exposure_us = sensor.exposure_us = exposure_us(sensor)
            camera.held += 1

        def get_metadata(self):
            return {"SensorTimestamp": self._stamp_ns, "ExposureTime": self._exposure_us}

        def make_array(self, name):
            assert self._held, "the buffer has gone back to the camera"
            stream = self._camera.config[name]
            if scene:
                return scene(stream["size"])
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
            if model != "usb":
                self.camera_properties["ColorFilterArrangement"] = 0
            self.sensor_resolution, self._depth = max(mode[:2] for mode in MODES[model])
            exposure = ("AeExposureMode", "AeFlickerMode", "AeFlickerPeriod", "FrameDurationLimits")
            focus = ("AfMode", "LensPosition") if "imx708" in model else ()
            self.camera_controls = dict.fromkeys((*exposure, *focus))
            self.held, self._pending_job = 0, False

        @property
        def sensor_modes(self):
            for size, depth, *_ in MODES[model]:
                mode = {"output_size": size, "bit_depth": depth}
                self.configure(self.create_video_configuration(sensor=mode, buffer_count=4))
            keys = ("size", "bit_depth", "fps", "crop_limits")
            return [dict(zip(keys, mode, strict=True)) for mode in MODES[model]]

        def create_video_configuration(
            self, main=(), raw=(), sensor=(), controls=(), buffer_count=6, queue=True
        ):
            return {
                "main": {"format": "XBGR8888", "size": (1280, 720), **dict(main)},
                "raw": raw,
                "sensor": dict(sensor),
                "controls": {"FrameDurationLimits": (33333, 33333), **dict(controls)},
                "buffer_count": buffer_count,
                "queue": queue,
            }

        def configure(self, config):
            if sensor.streaming:
                raise RuntimeError("Camera must be stopped before configuring")
            self.config, sensor.controls = config, {}
            size = config["sensor"].get("output_size", config["main"]["size"])
            sensor.mode = nearest_mode(model, size, config["sensor"].get("bit_depth", self._depth))
            self.camera_controls["ScalerCrop"] = ((0, 0, 64, 64), sensor.mode[3], sensor.mode[3])
            self._allocate(0)
            self.set_controls(config["controls"])

        def _allocate(self, internal_raw_buffers):
            count = self.config["buffer_count"]
            raw_buffers = max(0 if self.config["raw"] is None else count, internal_raw_buffers)
            raw_bytes = raw_buffers * np.prod(sensor.mode[0]) * sensor.mode[1] // 8
            main_bytes = count * np.prod(self.config["main"]["size"]) * 3
            sensor.peak_bytes = max(sensor.peak_bytes, raw_bytes + main_bytes)

        def set_controls(self, controls):
            for name in controls.keys() - self.camera_controls.keys():
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
            sensor.controls |= controls

        def start(self):
            self._allocate(4)  # libcamera's own come only now
            sensor.streaming = True

        def capture_request(self, wait=None):
            if sensor.hung or not sensor.streaming or self.held >= self.config["buffer_count"]:
                assert isinstance(wait, float | int) and wait is not True, "would wait for ever"
                self._pending_job = True
                time.sleep(0.05)
                raise TimeoutError
            assert not self.config["queue"], "may be an old frame"
            time.sleep(frame_length_us(sensor) / 1e6 if scene else 0.01)
            return Request(self)

        def cancel_all_and_flush(self):
            self._pending_job = False

        def close(self):
            assert not self._pending_job, "stopping would wait for ever"
            assert not self.held, "a buffer would leak"
            sensor.acquired = sensor.streaming = False

    return SimpleNamespace(Picamera2=Picamera2, sensor=sensor, __spec__=True)
