# "subject predicate target", such as "robot1/3 on table".

string ON="on"
string IN="in"
string NEAR="near"
string HELD_BY="held_by"

string subject    # Object id
string predicate  # One of the constants above
string target     # Object id, surface name or robot name
