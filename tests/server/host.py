"""The actions of programs.bdi. Each notes its effect in the folder that the server runs in."""

import json
import os
import time

import bdi


def _note(*effect):
    with open("effects.log", "a") as log:
        log.write(json.dumps([bdi.current_call().key.partition(":")[0], *effect]) + "\n")


def refund(order, amount):
    _note("refund", order, amount)
    while os.path.exists(f"hold-{order}"):
        time.sleep(0.01)


def ring(times):
    _note("ring")


def cancel(order):
    _note("cancel", order)


async def charge(order):
    _note("charge", order)
