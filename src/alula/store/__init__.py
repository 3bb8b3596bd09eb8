"""Policy files and the run folder."""
