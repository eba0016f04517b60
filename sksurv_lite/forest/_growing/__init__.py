"""Growing: from a table and a target to trees.

The terms that these files share:

slot
    A position in the distinct event times of the whole sample.
stamp
    A time as the kernels see it: twice the number of event times up to it, less one for a death.
    So stamps sort as times do, a death before the censoring that ties with it, and deaths are odd.
record
    A row's weight and stamp. Read from the latest to the earliest, records add up to the weight at
    risk. A row that enters late has a second one, of negative weight, which takes it out again.
rank
    How many of a node's death times are later than a record.
unit
    What a bootstrap draws: a subject, or else a row.
code, bin
    A feature's value as a small integer, and the records of a node that share one.
tally
    What a record or a bin adds to a split statistic.
cut
    A place in a lineup of bins. That bin and those before it go left.
"""
