node:
  id: test
  cluster: test
admin:
  address:
    socket_address:
      address: 127.200.2.1
      port_value: 27901
static_resources:
  listeners:
  - address:
      socket_address:
        address: 127.200.2.1
        port_value: 27080
    enable_reuse_port: false
    additional_addresses: []
    filter_chains:
    - filters:
      - name: envoy.filters.network.redis_proxy
        typed_config:
          '@type': type.googleapis.com/envoy.extensions.filters.network.redis_proxy.v3.RedisProxy
          stat_prefix: redis
          settings:
            op_timeout: 120s
            enable_hashtagging: true
          prefix_routes:
            catch_all_route:
              cluster: cache
  clusters:
  - name: cache
    connect_timeout: 120s
    load_assignment:
      cluster_name: cache
      endpoints:
      - locality:
          zone: c
        load_balancing_weight: 8
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.128
                port_value: 27379
          load_balancing_weight: 1
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: shard-a
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.160
                port_value: 27379
          load_balancing_weight: 1
      - priority: 1
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.5.164
                port_value: 27002
          load_balancing_weight: 1
      - locality:
          zone: a
        load_balancing_weight: 7
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.88
                port_value: 27379
          load_balancing_weight: 1
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.164
                port_value: 27379
          load_balancing_weight: 1
      - locality:
          zone: b
        load_balancing_weight: 4
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.115
                port_value: 27379
          load_balancing_weight: 1
    lb_policy: RING_HASH
    ring_hash_lb_config:
      hash_function: XX_HASH
