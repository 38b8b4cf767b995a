-- Readers to telephone, and how many overdue books each has.
SELECT reader, count(*)
FROM loans
WHERE returned_on IS NULL
  AND julianday(:today) - julianday(lent_on) > (CASE owner WHEN 'county' THEN 14 ELSE 21 END) * (1 + renewals)
GROUP BY reader
ORDER BY reader
