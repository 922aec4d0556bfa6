"""What counts as a usable calibration."""

MIN_CORNERS = 12  # in one view
MIN_VIEWS = 4
