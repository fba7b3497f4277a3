"""An observation as the `latent` topic carries it."""

import numpy as np
from magservo_msgs.msg import Field, Latent

from magservo_core.ros.convert import floats
from magservo_model.observation import Observation


def observation_to_msg(observation: Observation, source: Field) -> Latent:
    return Latent(
        header=source.header,
        sequence=source.sequence,
        model_id=observation.model_id,
        field=floats(observation.field),
        mask=observation.mask.tolist(),
        latent=floats(observation.latent),
        jacobian=floats(observation.jacobian),
        fault=observation.fault,
    )


def observation_from_msg(msg: Latent) -> Observation:
    return Observation(
        field=np.array(msg.field).reshape(-1, 3),
        mask=np.array(msg.mask, dtype=bool),
        latent=np.array(msg.latent),
        jacobian=np.array(msg.jacobian).reshape(-1, 6),
        model_id=msg.model_id,
        fault=msg.fault,
    )
