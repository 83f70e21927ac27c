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
                address: 127.200.6.73
                port_value: 27379
          load_balancing_weight: 8
          metadata:
            filter_metadata:
              envoy.lb:
                hash_key: shard-a
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.97
                port_value: 27379
          load_balancing_weight: 5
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
        load_balancing_weight: 2
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.2
                port_value: 27379
          load_balancing_weight: 4
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.1
                port_value: 27379
          load_balancing_weight: 9
      - locality:
          zone: b
        load_balancing_weight: 9
        lb_endpoints:
        - endpoint:
            address:
              socket_address:
                address: 127.200.6.158
                port_value: 27379
          load_balancing_weight: 10
    load_balancing_policy:
      policies:
      - typed_extension_config:
          name: envoy.load_balancing_policies.maglev
          typed_config:
            '@type': type.googleapis.com/envoy.extensions.load_balancing_policies.maglev.v3.Maglev
            table_size: 5003
