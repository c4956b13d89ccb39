# Docks a ligand into an enzyme from 32 random starts with AutoDock, and ranks the results.
#   limber run job.yaml --site site.yaml
name: screening
steps:
  prepare:
    run: ./prepare
    estimate: 15s
    inputs: [prepare]
    outputs: [prepared]
  dock:
    after: [prepare]
    each: {range: 101-132}
    run: ./dock {} 100000 poses/{}
    estimate: 7s
    retries: 1
    inputs: [dock, prepared]
    outputs: ["poses/{}.dlg"]
  rank:
    after: [dock]
    run: ./rank
    estimate: 7s
    inputs: [rank, dock, prepared, poses]
    outputs: [best.dlg]
