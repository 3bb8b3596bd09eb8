"""The flight model: pure functions of one vehicle, over scalars."""
