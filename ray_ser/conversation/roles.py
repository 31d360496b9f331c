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
    agent_lead = max((parties[party].lead for party in roles if roles[party] == "agent"), default=0.0)
    if "customer" not in roles.values():
        # Whoever answers an agent with little more than "yes" and a number is the customer.
        for party, said in parties.items():
            if said.lead < min(agent_lead / 4, CONTRAST) and said.agent < agent_lead:
                roles[party] = "customer"
    customer_leads = [parties[party].lead for party in roles if roles[party] == "customer"]
    if agent_lead and customer_leads and agent_lead - min(customer_leads) >= CONTRAST:
        return roles
    return dict.fromkeys(parties, "unknown")


def plain_role(said: Evidence) -> Role:
    """What one party's words show on their own."""
    return (
        _leaning(said)
        if abs(said.lead) >= PLAIN_LEAD and said.consistency >= PLAIN_CONSISTENCY
        else "unknown"
    )


def _leaning(said: Evidence) -> Role:
    if said.consistency < CONSISTENCY or -CUSTOMER_LEAD < said.lead < AGENT_LEAD:
        return "unknown"
    return "agent" if said.lead > 0 else "customer"
