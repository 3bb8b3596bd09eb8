"""A plan as tables, and as a page."""

from alula.report.page import render
from alula.report.sheet import Section, Sheet
from alula.tasks.plans import Plan


def plan_sheet(plan: Plan) -> Sheet:
    sections = [Section("Plan", "", plan.tables)] if plan.tables else []
    routes = {"plan": plan.replay} if plan.replay else {}
    return Sheet(sections, plan.verdict, plan.passed, plan.warnings, routes=routes, charts=plan.charts)


def plan_page(plan: Plan, title: str, subtitle: str) -> str:
    return render(plan_sheet(plan), title, subtitle)
