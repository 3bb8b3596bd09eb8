"""Second opinions. Nothing here imports Alula's flight model: vehicles come in as plain numbers."""
