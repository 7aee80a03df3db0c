"""What a request has used, counted for its key and taken off the key's allowances."""

from twinserve.engine.ticket import Ticket
from twinserve.keys import Caller
from twinserve.metrics import TOKEN_KINDS, Metrics
from twinserve_models.steering.requests import Generation, Score
from twinserve_models.translation.requests import JointResult, TranslationResult


def settle(ticket: Ticket, caller: Caller, metrics: Metrics) -> None:
    """It reads the jobs' results, so that no route can forget to count."""
    tokens, characters = dict.fromkeys(TOKEN_KINDS, 0), 0
    for job, result in ticket.finished.items():
        match result:
            case Generation():
                tokens["prompt"] += result.prompt_tokens
                tokens["completion"] += result.completion_tokens
            case Score():
                tokens["prompt"] += result.token_count
            case TranslationResult():
                for translation in result.translations.values():
                    characters += sum(map(len, (translation.text, *translation.alternatives)))
                    for problem in translation.problems:
                        metrics.failed_checks.labels(problem.check).inc()
            case dict():  # the scores of translations
                tokens["prompt"] += job.cost
            case JointResult():
                characters += sum(len(text) for texts in result.texts for text in texts.values())
    # Or a stream would be free to whoever hangs up just before its end, or lets its time run out.
    if ticket.first_progress_at is not None:
        tokens["cancelled"] = ticket.unfinished_cost + ticket.overdue_cost
    caller.spend("tokens", sum(tokens.values()))
    caller.spend("characters", characters)
    metrics.count_use_of(caller.name, tokens, characters)
