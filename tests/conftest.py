from symbayes.api.model import TIME_LIMIT

TIME_LIMIT.set(300.0)  # so that no answer depends on how busy the machine is
