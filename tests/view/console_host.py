"""The actions of console.bdi."""


def refund(order, amount):
    pass


def look_up(id):
    return f"order {id} is pending"


def cancel(id):
    pass
