"""The sections that describe a System by a Lagrangian or a Hamiltonian."""

from linkwork.model.names import as_names, momentum_name, rate_name
from linkwork.scenario.schema.fields import ByName, Names, Section


class EnergySection(Section):
    expression: str
    coordinates: Names
    dissipation: str | None = None
    forces: ByName | None = None
    points: dict[str, list[str | float]] | None = None
    lines: list[list[str]] | None = None


class LagrangianSection(EnergySection):
    rates: Names | None = None
    constraints: dict[str, str] | list[str] | None = None

    @property
    def states(self) -> list[str]:
        coordinates = as_names(self.coordinates)
        return coordinates + as_names(self.rates or map(rate_name, coordinates))


class HamiltonianSection(EnergySection):
    momenta: Names | None = None

    @property
    def states(self) -> list[str]:
        coordinates = as_names(self.coordinates)
        return coordinates + as_names(self.momenta or map(momentum_name, coordinates))
