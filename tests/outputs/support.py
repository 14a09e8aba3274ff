import pytest

import bdi


def texts(step, *kinds):
    return [record.text for record in step.records if not kinds or record.kind in kinds]


def start(body, **options):
    return bdi.loads(f"agent Unit {{ commit open_minded\n{body}\n}}").start(**options)


def errors(body):
    with pytest.raises(bdi.ProgramError) as caught:
        start(body)
    return str(caught.value)
