"""Field I/O: readings from Modbus, OPC UA and MQTT devices, and outputs to them.

settings, places   the keys of the TOML file, and the line of each
wiring             the file, checked by itself: devices and tags
binding            the tags, checked against a program
codec              values to raw numbers and registers, and back
client             what the clients modbus, opcua and mqtt have in common
link               one device's task: connect, scan, write, back off
readings           a scan as the parts of one step
image              which write is next, and which must wait
compiling          an upgrade, made ready while the scans go on
session, opening   all links of one run, from the first scan to the safe values
"""

from bdi.support.extras import require

require("pydantic", extra="modbus,opcua,mqtt")
