"""Alula's tasks behind other libraries' interfaces."""

GYMNASIUM_IDS = {
    task: f"alula/{task.capitalize()}-v0"
    for task in (
        "pose",
        "reach",
        "adapt",
        "fault",
        "navigate",
        "governor",
        "race",
        "gap",
        "aerobatics",
        "land",
        "attitude",
        "transition",
        "encounter",
        "survey",
        "revenue",
        "maintenance",
        "engines",
        "gdp",
        "route",
    )
}


def register_with_gymnasium() -> None:
    """By name alone, so that it does not load JAX."""
    from gymnasium import register

    for task, name in GYMNASIUM_IDS.items():
        home = "alula.adapters.gymnasium"
        register(name, entry_point=f"{home}:TaskEnv", vector_entry_point=f"{home}:TaskVectorEnv", kwargs={"task": task})
