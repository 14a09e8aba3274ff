"""A person's input is stamped with the calendar's second, which two compared runs must share."""

from unittest import mock

one_second = mock.patch(
    "bdi.storage.journal.steering.calendar_time", lambda: "2024-03-01T08:00:00Z"
)
