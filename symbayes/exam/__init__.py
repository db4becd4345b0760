"""Exam papers and worked solutions.

A problem's numbers are drawn (`draws`), solved and verified (`solving`) and judged (`hand`). A fit version is put
into words (`statement`) with a marked solution (`solution`), and printed (`papers`, `key`, `moodle`).
"""

from symbayes.exam.exam import Exam, make_exam

__all__ = ["Exam", "make_exam"]
