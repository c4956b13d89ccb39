# This machine plays a small cloud: workers take time to boot and have a price, but share its cores.
pools:
  cloud:
    provider: local
    cpus: 1
    boot: 3s
    price: 0.36   # per worker-hour
    max: 8
    lease: 20s    # the budget holds back this much of each worker's time
