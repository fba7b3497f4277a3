"""The model node: the `Observer`, published."""

import numpy as np
from magservo_msgs.msg import Field, Latent
from magservo_msgs.srv import Encode, Jacobian, LoadModel

from magservo_core.arrays import Array, as_array
from magservo_core.errors import InputError, MagServoError
from magservo_core.ros import qos
from magservo_core.ros.convert import field_from_msg, floats
from magservo_core.ros.node import RigNode, run_node
from magservo_core.store import Store
from magservo_model import TWIN_MODEL, Model, Observer
from magservo_model.ros.convert import observation_to_msg


class ModelNode(RigNode):
    """It stays up without a model, since a new rig must collect data before it has one.

    The model and the background change only on `model/load`, which the controller calls before
    each goal, so a file that is replaced during a goal cannot disturb it.
    """

    def __init__(self) -> None:
        super().__init__("model")
        self._store = Store(self.rig_path)
        self._model: Model | None = None
        self._background: Array | None = None
        self._observer: Observer | None = None
        try:
            self._use(self._read_model(), self._store.background())
        except MagServoError as error:
            self.get_logger().warning(f"No latents for now: {error}")
        self._latents = self.create_publisher(Latent, "latent", qos.SENSOR)
        self.create_subscription(Field, "field", self._on_field, qos.SENSOR)
        self.create_service(Encode, "model/encode", self._encode)
        self.create_service(Jacobian, "model/jacobian", self._jacobian)
        self.create_service(LoadModel, "model/load", self._load)

    def _read_model(self) -> Model:
        model = Model.load(self._store.find_model(TWIN_MODEL))
        if model.sensors != self.rig.board.sensors:
            raise InputError(f"The model is for {model.sensors} sensors, unlike this board.")
        return model

    def _use(self, model: Model, background: Array | None, earlier: Array | None = None) -> None:
        self._model, self._background = model, background
        self._observer = Observer(model, background, earlier)

    def _on_field(self, msg: Field) -> None:
        if self._observer is None:
            return
        try:
            observation = self._observer.observe(field_from_msg(msg, self.rig.board.sensors))
        except InputError as error:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)
        else:
            self._latents.publish(observation_to_msg(observation, msg))

    def _encode(self, request: Encode.Request, _: Encode.Response) -> Encode.Response:
        try:
            model = self._model or self._read_model()
            latent = model.encode_frame(_frame(request.field, model, "field"), self._background)
        except MagServoError as error:
            return Encode.Response(message=str(error))
        return Encode.Response(success=True, model_id=model.id, latent=floats(latent))

    def _jacobian(self, request: Jacobian.Request, _: Jacobian.Response) -> Jacobian.Response:
        try:
            model = self._model or self._read_model()
            shape = model.encode_frame(np.zeros((model.sensors, 3))).shape
            latent = as_array(request.latent, shape, "latent")
            if not np.isfinite(latent).all():
                raise InputError("latent must be finite.")
        except MagServoError as error:
            return Jacobian.Response(message=str(error))
        jacobian = floats(model.jacobian(latent))
        return Jacobian.Response(success=True, model_id=model.id, jacobian=jacobian)

    def _load(self, request: LoadModel.Request, _: LoadModel.Response) -> LoadModel.Response:
        try:
            model = self._model
            if model is None or model.id != request.model_id:
                model = self._read_model()
            if model.id != request.model_id:
                raise InputError(
                    f"model_id: the model node's file holds {model.id}, but the controller's "
                    f"holds {request.model_id}. Give both nodes the same rig and model."
                )
            given = (request.background, request.earlier)
            self._use(model, *(_frame(b, model, "A background") if len(b) else None for b in given))
        except MagServoError as error:
            return LoadModel.Response(message=str(error))
        return LoadModel.Response(success=True)


def _frame(values: Array, model: Model, name: str) -> Array:
    return as_array(values, (3 * model.sensors,), name).reshape(-1, 3)


def main() -> int:
    return run_node(ModelNode)


if __name__ == "__main__":
    raise SystemExit(main())
