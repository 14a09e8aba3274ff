"""The plant as an OPC UA server. A tag is the node `ns=2;s=TAG`."""

from contextlib import asynccontextmanager

from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from plant import BUTTONS, OUTPUTS, SENSORS

_TYPES = {bool: ua.VariantType.Boolean, int: ua.VariantType.Int16, float: ua.VariantType.Float}


@asynccontextmanager
async def serve(plant, port):
    server = Server()
    await server.init()
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    space = await server.register_namespace("urn:bdi:batch-plant")
    folder = await server.nodes.objects.add_folder(space, "Plant")
    nodes, shown = {}, {}
    for tag, value in (SENSORS | BUTTONS | OUTPUTS).items():
        variant = ua.Variant(plant.read(tag), _TYPES[type(value)])
        nodes[tag] = await folder.add_variable(ua.NodeId(tag, space), tag, variant)
        if tag in OUTPUTS:
            await nodes[tag].set_writable()

    def written(event, _):
        writes = zip(event.request_params.NodesToWrite, event.response_params, strict=True)
        for write, status in writes:
            if status.is_good() and write.NodeId.Identifier in OUTPUTS:
                plant.write(write.NodeId.Identifier, write.Value.Value.Value)

    async def publish():
        for tag in SENSORS | BUTTONS:
            if (value := plant.read(tag)) != shown.get(tag):
                shown[tag] = value
                data = ua.DataValue(ua.Variant(value, _TYPES[type(value)]))
                await server.write_attribute_value(nodes[tag].nodeid, data)

    server.subscribe_server_callback(CallbackType.PostWrite, written)
    async with server:
        yield publish
