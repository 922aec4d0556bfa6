"""The tests' stand-in as a package, showing the clip in /srv/scene.npy over and over."""

import ctypes
import time

import cv2
import numpy as np

from .picamera2_stand_in import library

_SCENE_FPS = 4


def _scene(size):
    frames = np.load("/srv/scene.npy", mmap_mode="r")
    return cv2.resize(frames[int(time.monotonic() * _SCENE_FPS) % len(frames)], size)


class Picamera2(library("imx708_wide", _scene).Picamera2):
    def start(self):
        ctypes.CDLL(None).printf(b"GST_ARGUS: printed from C, as by a Jetson's camera\n")
        super().start()
