# A teammate's object is no longer where the teammate last saw it.

string id                         # The teammate's id for the object
builtin_interfaces/Time last_seen # The sighting that this refutes, by the teammate's clock
