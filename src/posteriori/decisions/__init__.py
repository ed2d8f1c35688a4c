"""What to do about the scores: priors, rules and thresholds."""

from posteriori.decisions.applying import Outputs, Prediction
from posteriori.decisions.costs import Costs
from posteriori.decisions.priors import Priors, resolve_priors
from posteriori.decisions.rules import MinimumRisk, NeymanPearson, Novelty, Reject, Rule, Rules
from posteriori.decisions.thresholds import Seed
