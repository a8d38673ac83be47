"""The cost model: prices calls, and works out what a session costs and whether a restart would pay.

To add a figure that the monitor and the report both show, add it to `Tally` in `economics/tally.py`. Then
name it in `snapshot.py` and `economics/session.py` for the monitor, or in `report/logic/tables.py` for the
report, and draw it in that command's text.
"""
