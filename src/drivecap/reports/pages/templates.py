"""The pages' templates, in which all text is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template


def template(name: str, package: str = "drivecap.reports.pages", folder: str = ".") -> Template:
    """Return one of the templates in a package's folder."""
    loader = PackageLoader(package, folder)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template(name)
