"""Why a first-order chain fails: every family that the data allow, ranked on the same steps."""
