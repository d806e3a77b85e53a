from wheelmend.testing import StandIn


def test_a_subclass_of_a_generic_stand_in_takes_type_arguments():
    class Cache(StandIn()["key", "value"]): ...

    class Adapters(Cache[int]): ...

    assert issubclass(Adapters, Cache)
