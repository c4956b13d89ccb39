# Docks a ligand into an enzyme with AutoDock, in 40 searches of five seconds each, and ranks the results.
#   limber run job.yaml --site site.yaml
name: screening
deadline: 80s
budget: 0.08
steps:
  prepare:
    run: ./prepare
    estimate: 10s
    inputs: [prepare]
    outputs: [prepared]
  dock:
    after: [prepare]
    each: {range: 101-140}
    run: ./dock {} 25000 5 poses/{}
    estimate: 5s
    retries: 1
    inputs: [dock, prepared]
    outputs: ["poses/{}.dlg"]
  rank:
    after: [dock]
    run: ./rank
    estimate: 5s
    inputs: [rank, dock, prepared, poses]
    outputs: [best.dlg]
