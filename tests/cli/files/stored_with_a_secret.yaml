# A sandbox-harden review: one event a line, only ever added to.
# To merge branches, put this in .gitattributes: *.review.yaml merge=union
- {"version":2,"time":"2027-01-02T20:00:30.570328Z","reviewer":"reviewer-a","action":"accept","item":"capability:CAP_KILL","note":"password: Summer!Rain","fingerprint":"b91fa1ac0d1412a322918313a16b3701","facts":[["basis","documented"],["cause","stated: password: Summer!Rain"]],"order":1}
