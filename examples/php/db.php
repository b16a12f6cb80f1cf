<?php

// A Laravel application has all this already: its connection is DB::connection().

declare(strict_types=1);

use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Connection;

require_once 'Illuminate/Database/autoload.php'; // Debian's php-illuminate-database

/** Opens a file that `literelay migrate` has prepared, and adds the shop's tables. */
function connect(string $path): Connection
{
    $manager = new Manager();
    $manager->addConnection(['driver' => 'sqlite', 'database' => $path]);
    $db = $manager->getConnection();
    $db->unprepared(<<<'SQL'
        CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, email TEXT NOT NULL, cents INTEGER NOT NULL);
        CREATE TABLE IF NOT EXISTS shipments (order_id INTEGER NOT NULL, email TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS paddle_outbox_consumed (
          idempotency_key TEXT NOT NULL PRIMARY KEY,
          consumed_at     TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
        ) WITHOUT ROWID;
        SQL);

    return $db;
}
