"""The names under which released pickles hold these classes."""

from uproc.partitions import base, user_rules

Foreign, Labels, Whole = user_rules.UserRule, user_rules.SampleLabels, base.SingleCell
