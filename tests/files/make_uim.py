"""Print a UIM file of two strokes, sensed at one spot with the page scrolled 10 mm between them."""

import sys
import uuid

from uim.codec.writer.encoder.encoder_3_1_0 import UIMEncoder310
from uim.model.ink import InkModel, InkTree
from uim.model.inkdata.brush import BrushPolygonUri, VectorBrush
from uim.model.inkdata.strokes import LayoutMask, Spline, Stroke, Style
from uim.model.inkinput import inputdata as inputs
from uim.model.inkinput.sensordata import InkState, SensorData
from uim.model.semantics.node import StrokeGroupNode, StrokeNode

PIXELS_PER_MM = 4
Kind, Metric = inputs.InkSensorType, inputs.InkSensorMetricType

model = InkModel()
environment, device = inputs.Environment(), inputs.InputDevice()
provider = inputs.InkInputProvider(input_type=inputs.InkInputType.PEN)
owners = {"ink_input_provider_id": provider.id, "input_device_id": device.id}
clock, x, y = channels = [
    inputs.SensorChannel(channel_type=kind, metric=metric, resolution=1000.0, precision=precision, **owners)
    for kind, metric, precision in (
        (Kind.TIMESTAMP, Metric.TIME, 0),
        (Kind.X, Metric.LENGTH, 2),
        (Kind.Y, Metric.LENGTH, 2),
    )
]
sensor = inputs.SensorContext(sensor_channels_contexts=[inputs.SensorChannelsContext(channels=channels, **owners)])
context = inputs.InputContext(environment_id=environment.id, sensor_context_id=sensor.id)
model.input_configuration.add_environment(environment)
model.input_configuration.add_input_provider(provider)
model.input_configuration.add_ink_device(device)
model.input_configuration.add_sensor_context(sensor)
model.input_configuration.add_input_context(context)
model.brushes.add_vector_brush(VectorBrush("app://pen", [BrushPolygonUri("will://brush/3.0/shape/Circle", 0.0)]))
model.ink_tree = InkTree()
model.ink_tree.root = StrokeGroupNode(uuid.uuid4())

for start_seconds, scrolled_mm in ((1.0, 0), (1.5, 10)):
    record = SensorData(uuid.uuid4(), input_context_id=context.id, state=InkState.PLANE)
    record.add_timestamp_data(clock, [start_seconds + 0.01 * i for i in range(3)])
    record.add_data(x, [0.001 * i for i in range(3)])
    record.add_data(y, [0.0] * 3)
    model.sensor_data.add(record)
    path = [value for i in (0, 0, 1, 2, 2) for value in (PIXELS_PER_MM * (scrolled_mm + i), 0.0)]
    spline = Spline(layout_mask=LayoutMask.X.value | LayoutMask.Y.value, data=path)
    stroke = Stroke(uuid.uuid4(), sensor_data_id=record.id, spline=spline, style=Style(brush_uri="app://pen"))
    model.ink_tree.root.add(StrokeNode(stroke))

sys.stdout.buffer.write(UIMEncoder310().encode(model))
