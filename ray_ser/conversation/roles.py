"""Which of a call's parties is the customer and which the agent, from what each says."""

from collections.abc import Mapping

from ray_ser.conversation.role_words import Evidence
from ray_ser.records import Role

# Leads are in log odds; one plain sentence gives 2 to 4.
AGENT_LEAD, CUSTOMER_LEAD = 1.5, 0.5
"""More is asked of an agent, who will get no emotion."""
CONTRAST = 4.0
"""Between the plainest agent and the plainest customer."""
CONSISTENCY = 0.25
OWN_LEAD = 2.0
"""For each of two voices that sound like one person."""
PLAIN_LEAD, PLAIN_CONSISTENCY = 6.0, 0.7
"""For a party that has no other to be compared with, and may be two voices that were not told apart."""


def infer_roles(parties: Mapping[int, Evidence], sides: bool = False) -> dict[int, Role]:
    """Nobody gets a role if all sound alike, as two agents or two friends do. `sides` are channels."""
    if len(parties) == 1:
        return {party: plain_role(said) for party, said in parties.items()}
    roles = {party: _leaning(said) for party, said in parties.items()}
    if sides and len(parties) == 2:
        # Only across channels: in a mix, the other voice may be the same customer, shouting.
        (first, one), (second, other) = sorted(parties.items(), key=lambda party: party[1].lead)
        if plain_role(one) == "customer" and other.customer < CUSTOMER_LEAD:
            return {**roles, first: "customer", second: "agent"}
    agents = (parties[party] for party in roles if roles[party] == "agent")
    agent = max(agents, key=lambda said: said.lead, default=Evidence())
    if "customer" not in roles.values():
        roles |= {party: "customer" for party, said in parties.items() if _answers(said, agent)}
    customer_leads = [parties[party].lead for party in roles if roles[party] == "customer"]
    if agent.lead and customer_leads and agent.lead - min(customer_leads) >= CONTRAST:
        return roles
    return dict.fromkeys(parties, "unknown")


def are_two_sides(parties: Mapping[int, Evidence]) -> bool:
    """Whether the words alone show both roles. One agent's "okay"s must not make a customer."""
    leads = [said.lead for said in parties.values()]
    both = {"customer", "agent"} <= set(infer_roles(parties).values())
    return both and min(leads) <= -OWN_LEAD and max(leads) >= OWN_LEAD


def plain_role(said: Evidence) -> Role:
    """What one party's words show on their own."""
    return (
        _leaning(said)
        if abs(said.lead) >= PLAIN_LEAD and said.consistency >= PLAIN_CONSISTENCY
        else "unknown"
    )


def _answers(said: Evidence, agent: Evidence) -> bool:
    """Whether a party says little more than "yes" and a number, or much that is seldom an agent's."""
    curt = said.lead < min(agent.lead / 4, CONTRAST) and said.agent < agent.lead
    return curt or (
        plain_role(agent) == "agent" and said.pace < agent.pace / 3 and said.lead < agent.lead / 2
    )


def _leaning(said: Evidence) -> Role:
    if said.consistency < CONSISTENCY or -CUSTOMER_LEAD < said.lead < AGENT_LEAD:
        return "unknown"
    return "agent" if said.lead > 0 else "customer"
