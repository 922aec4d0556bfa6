"""The cameras whose name tells their lens."""

# Degrees across and down, from Raspberry Pi's camera hardware specifications. Other sensors, such
# as the IMX219 and the OV5647, are sold behind all sorts of lenses.
_FOV_DEG = {
    "imx500": (66.0, 52.3),  # AI Camera
    "imx708": (66.0, 41.0),  # Camera Module 3
    "imx708_wide": (102.0, 67.0),
}


def nominal_fov_deg(camera: str) -> tuple[float, float] | None:
    """Return the angles across and down a sensor, by the name that libcamera gives it."""
    return _FOV_DEG.get(camera.removesuffix("_noir"))
